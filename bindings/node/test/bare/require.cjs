// The package works from CommonJS, and both kinds of module get the same classes.

const assert = require("node:assert/strict");
const { FoldError } = require("toolfold-agents");
const { foldTools } = require("toolfold-agents/anthropic");

const tool = { name: "get_time", input_schema: { type: /** @type {const} */ ("object") } };
assert.deepEqual(foldTools([tool]).fold.folded, ["get_time"]);
assert.throws(() => foldTools([tool, tool]), FoldError);

import("toolfold-agents").then((imported) => assert.equal(imported.FoldError, FoldError));
