// Reads solc's standard JSON input and prints its output. solc is found through NODE_PATH.
process.stdout.write(require("solc").compile(require("fs").readFileSync(0, "utf8")));
