// Plans the probes and mutants of changed files: node analyze.cjs INSTRUMENTER_FOLDER FILES.json PLAN.json
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { placeProbes } = require("./probes.cjs");
const { strykerMutants, valueMutants } = require("./mutants.cjs");

/** @import * as Stryker from "@stryker-mutator/instrumenter" with { "resolution-mode": "import" } */
/** @import { Plan, SourceFile } from "./plan" */

/**
 * @param {typeof import("@babel/parser")} parser
 * @param {string} name
 * @param {string} source
 */
function parse(parser, name, source) {
  /** @type {import("@babel/parser").ParserPlugin[]} */
  const plugins = ["decorators-legacy"];
  if (/\.[cm]?tsx?$/.test(name)) plugins.push("typescript");
  if (!/\.[cm]?ts$/.test(name)) plugins.push("jsx");
  return parser.parse(source, { sourceType: "unambiguous", plugins, createParenthesizedExpressions: true, attachComment: false });
}

async function main() {
  const [home, filesPath, planPath] = process.argv.slice(2);
  const manifest = path.join(home, "package.json");
  const besideStryker = createRequire(manifest);
  /** @type {typeof Stryker} */
  const stryker = await import(pathToFileURL(path.join(home, besideStryker(manifest).main)).href);
  const parser = besideStryker("@babel/parser");
  const { types } = besideStryker("@babel/core");

  /** @type {SourceFile[]} */
  const files = JSON.parse(fs.readFileSync(filesPath, "utf8"));
  /** @type {Plan} */
  const plan = { files: [], probes: [], mutants: [] };
  for (const file of files) {
    const source = fs.readFileSync(file.path, "utf8").replace(/^\uFEFF/, "");
    try {
      const probed = placeProbes(types, parse(parser, file.name, source).program, file.name, source, plan.probes.length);
      const planned = { ...file, source, insertions: probed.insertions };
      const mutants = [...valueMutants(planned, probed.sites), ...(await strykerMutants(stryker, planned, probed.sites))];
      plan.files.push(planned);
      plan.probes.push(...probed.lines.map((lines) => ({ file: file.name, lines })));
      plan.mutants.push(...mutants);
    } catch (error) {
      // A file that does not parse is left as it is: its lines stay unreached, and a test that imports it reports the error.
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  fs.writeFileSync(planPath, JSON.stringify(plan));
}

main();
