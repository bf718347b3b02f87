// The package works from an ES module, with no framework installed.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Fold } from "toolfold-agents";
import manifest from "toolfold-agents/package.json" with { type: "json" };

const fold = new Fold([{ name: "get_time", description: "Tell the time." }]);
assert.deepEqual(fold.search("what time is it"), ["get_time"]);

const workspace = readFileSync(`${process.env["TOOLFOLD_CHECKOUT"]}/Cargo.toml`, "utf8");
assert.equal(manifest.version, workspace.match(/^version = "(.*)"$/m)?.[1]);
