// The tests share one process, so that the frameworks and the mock's tokenizer are loaded once.

import "./fold.ts";
import "./fetch.ts";
import "./adapters.ts";
import "./frameworks.ts";
import "./examples.ts";
