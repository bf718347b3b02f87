// Builds this platform's addon, and dist/. npm runs this before it packs or links the package.
// A release names a folder in TOOLFOLD_ADDONS instead, which holds an addon for each platform.

import { execFileSync, execSync } from "node:child_process";
import { cpSync, readFileSync, rmSync } from "node:fs";

rmSync("addons", { recursive: true, force: true });
const readyAddons = process.env["TOOLFOLD_ADDONS"];
if (readyAddons) cpSync(readyAddons, "addons", { recursive: true });
else buildAddon();

// Without checks, the compiler needs none of the frameworks. test.sh does the checking.
const { typescript } = JSON.parse(readFileSync("test/package.json", "utf8")).devDependencies;
rmSync("dist", { recursive: true, force: true });
execSync(`npm exec --yes --package typescript@${typescript} -- tsc --noCheck`, { stdio: ["ignore", 2, 2] });

for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(`../../${licence}`, licence);

function buildAddon() {
  const profile = process.env["TOOLFOLD_BINDINGS_PROFILE"] ?? "release";
  const cargo = ["build", "--locked", "--profile", profile, "--message-format", "json-render-diagnostics"];
  const library = execFileSync("cargo", cargo, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] })
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .find(({ target }) => target?.name === "toolfold_node").filenames[0];
  cpSync(library, `addons/${process.platform}-${process.arch}.node`);
}
