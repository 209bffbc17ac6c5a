// The page of `kernscope code diff`.

import { start } from "./shell.js";
import { codeView } from "./verdicts.js";

start([{ title: "Code", make: codeView }]);
