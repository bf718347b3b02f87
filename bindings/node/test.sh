#!/bin/sh
# Packs the npm package, installs it in an empty folder, and runs the linters and tests there.
# scripts/test-bindings calls it.
set -eu
scratch=$1
package="$TOOLFOLD_CHECKOUT/bindings/node"
isolated="$TOOLFOLD_CHECKOUT/bindings/testing/isolated"

npm pack --silent --pack-destination "$scratch" "$package"

# First with no framework, and with the machine's own Node.
mkdir "$scratch/bare"
cd "$scratch/bare"
npm install --silent --offline --prefix . "$scratch"/*.tgz
cp "$package"/test/bare/* .
"$isolated" node import.mjs
"$isolated" node require.cjs

# The frameworks need Node 22, and the tests 24.
if [ "$(node -p 'parseInt(process.versions.node)')" -lt 24 ]; then
    command -v micromamba >/dev/null || { echo "the tests need Node 24, or micromamba to get it" >&2; exit 1; }
    newer="$TOOLFOLD_CHECKOUT/bindings/target/node-24"
    [ -x "$newer/bin/node" ] || micromamba create --quiet --yes --prefix "$newer" --channel conda-forge nodejs=24.16
    PATH="$newer/bin:$PATH"
fi

cp -R "$package/test" "$scratch/test"
cd "$scratch/test"
npm ci --silent --ignore-scripts --prefer-offline
npm install --silent --ignore-scripts --offline --no-save "$scratch"/*.tgz

mkdir examples
awk '/^## / { name = tolower(substr($0, 4)); gsub(/[^a-z]/, "-", name) }
    /^```$/ { inside = 0 }
    inside { print > ("examples/" name ".ts") }
    /^```ts$/ { inside = 1 }' "$TOOLFOLD_CHECKOUT/docs/typescript.md"

# The source is checked here, where the frameworks' types are.
mkdir source
cp -R "$package/src" "$package/tsconfig.json" "$package/package.json" "$package/build.js" source
node_modules/.bin/prettier --log-level warn --check "$package/src" "$package/test" "$package/build.js"
node_modules/.bin/tsc --project source --noEmit --types node
node_modules/.bin/tsc

"$isolated" node --test --test-timeout 300000 all.ts
