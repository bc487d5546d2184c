// Lists the mutants of a file's changed lines.
const path = require("node:path");
const { isTypeScript, recorder, span } = require("./probes.cjs");

/** @import * as Stryker from "@stryker-mutator/instrumenter" with { "resolution-mode": "import" } */
/** @import * as t from "@babel/types" */
/** @import { Mutant, PlannedFile } from "./plan" */
/** @import { Site } from "./probes.cjs" */

// Stryker's other mutators empty a body, an array or an object, or can only cause a crash.
const typeKeepingMutators = new Set([
  "ArithmeticOperator",
  "AssignmentOperator",
  "BooleanLiteral",
  "ConditionalExpression",
  "EqualityOperator",
  "LogicalOperator",
  "MethodExpression",
  "Regex",
  "StringLiteral",
  "UnaryOperator",
  "UpdateOperator",
]);

/**
 * @param {typeof Stryker} stryker
 * @param {PlannedFile} file
 * @param {Site[]} sites
 * @returns {Promise<Mutant[]>}
 */
async function strykerMutants(stryker, file, sites) {
  const off = () => false;
  const logger = /** @type {import("@stryker-mutator/api/logging").Logger} */ (new Proxy({}, { get: () => off }));
  /** @type {{ start: { line: number, column: number }, end: { line: number, column: number } }[]} */
  const ranges = [];
  // Stryker counts lines from 0.
  for (const line of file.changed) {
    const previous = ranges.at(-1);
    if (previous?.end.line === line - 2) previous.end.line++;
    else ranges.push({ start: { line: line - 1, column: 0 }, end: { line: line - 1, column: file.source.length } });
  }
  const { mutants } = await new stryker.Instrumenter(logger).instrument(
    // Without its folder, the name keeps Babel from loading the project's settings.
    [{ name: path.basename(file.name), content: file.source, mutate: ranges }],
    { plugins: null, excludedMutations: [], ignorers: [] },
  );

  /** @type {(at: { line: number, column: number }, firstLine: number) => string} */
  const place = (at, firstLine) => `${at.line - firstLine}:${at.column}`;
  const byPlace = new Map(sites.map((site) => [site.node.loc && `${place(site.node.loc.start, 1)}-${place(site.node.loc.end, 1)}`, site]));
  return mutants.flatMap(({ location, mutatorName, replacement, status }) => {
    const site = byPlace.get(`${place(location.start, 0)}-${place(location.end, 0)}`);
    if (!site || status === "Ignored" || !typeKeepingMutators.has(mutatorName) || site.parent.type === "JSXAttribute") return [];
    // Stryker empties a string, which a test that only looks for a value would notice.
    const shown = mutatorName === "StringLiteral" ? `${textOf(file, site.node)} + "X"` : replacement;
    return [mutant(file, site, "stryker", `(${recorder}.mutated(),${shown})`, shown)];
  });
}

/**
 * Stryker has no mutant for `return total` or `order.balance = 0`. These swap such a value for another of its type.
 * @param {PlannedFile} file
 * @param {Site[]} sites
 * @returns {Mutant[]}
 */
function valueMutants(file, sites) {
  const statements = new Set(sites.filter((site) => site.parent.type === "ExpressionStatement").map((site) => site.node));
  for (const node of statements) {
    if (node.type === "AwaitExpression") statements.add(node.argument);
  }
  const changed = new Set(file.changed);
  return sites.flatMap((site) => {
    const kind = kindOf(file, site, statements);
    const hasNoOtherValue = /Function|Class|NullLiteral|ThisExpression/.test(site.node.type);
    if (!kind || hasNoOtherValue || !changed.has(span(site.node).first)) return [];
    const text = textOf(file, site.node);
    const call = `${recorder}.different((${text}))`;
    // The branch that never runs gives the expression its type.
    const code = isTypeScript(file.name) ? `(true?${call} as never:(${text}))` : call;
    return [mutant(file, site, kind, code, `different(${text})`)];
  });
}

/**
 * @param {PlannedFile} file
 * @param {Site} site
 * @param {Set<t.Node>} statements The expressions that stand as statements.
 * @returns {Mutant["kind"] | undefined}
 */
function kindOf(file, { node, parent }, statements) {
  switch (parent.type) {
    case "ReturnStatement":
      return "return";
    case "ArrowFunctionExpression":
      return parent.body === node ? "return" : undefined;
    case "YieldExpression":
      return "return";
    case "AssignmentExpression":
      if (parent.right !== node) return undefined;
      return parent.left.type === "MemberExpression" ? "effect" : "variable";
    case "ClassProperty":
    case "ClassPrivateProperty":
      return parent.value === node ? "effect" : undefined;
    case "VariableDeclarator":
      return parent.init === node ? "variable" : undefined;
    case "CallExpression": {
      const isLogging = textOf(file, parent.callee).startsWith("console.");
      return statements.has(parent) && parent.arguments.at(-1) === node && !isLogging ? "effect" : undefined;
    }
    default:
      return undefined;
  }
}

/** @type {(file: PlannedFile, node: t.Node) => string} */
const textOf = (file, node) => file.source.slice(span(node).start, span(node).end);

/**
 * @param {PlannedFile} file
 * @param {Site} site
 * @param {Mutant["kind"]} kind
 * @param {string} code What runs in place of the expression.
 * @param {string} shown What a person sees in place of it.
 * @returns {Mutant}
 */
function mutant(file, { node, probe }, kind, code, shown) {
  const { start, end, first } = span(node);
  const left = file.source.slice(file.source.lastIndexOf("\n", start) + 1, start);
  const [right] = file.source.slice(end, end + 200).split("\n");
  /** @param {string} middle */
  const oneLine = (middle) => `${left}${middle}${right}`.replace(/\s*\n\s*/g, " ").trim();
  return { file: file.name, line: first, kind, probe, start, end, code, before: oneLine(textOf(file, node)), after: oneLine(shown) };
}

module.exports = { strykerMutants, valueMutants };
