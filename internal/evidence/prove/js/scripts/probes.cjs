// Places the calls through which code tells preload.cjs what it ran, returned and threw.

/** @import * as t from "@babel/types" */
/** @import { Insertion } from "./plan" */
/** @typedef {{ node: t.Node, parent: t.Node, probe: number }} Site An expression, and the probe that is hit before it runs. */

// Jest gives each test file its own globals, but copies the properties of `process` to it.
const recorder = "globalThis.process.__specwarrant";

/** @param {t.Node} node */
function span(node) {
  return { start: node.start ?? 0, end: node.end ?? 0, first: node.loc?.start.line ?? 0, last: node.loc?.end.line ?? 0 };
}

/** @param {string} name */
function isTypeScript(name) {
  return /\.[cm]?tsx?$/.test(name);
}

/**
 * Only functions and instance fields get probes, since everything else runs at import.
 * @param {typeof t} types
 * @param {t.Program} program
 * @param {string} name
 * @param {string} source
 * @param {number} firstProbe The number of the file's first probe.
 * @returns {{ insertions: Insertion[], lines: number[][], sites: Site[] }}
 */
function placeProbes(types, program, name, source, firstProbe) {
  /** @type {Insertion[]} */
  const insertions = [];
  /** @type {Set<number>[]} */
  const lines = [];
  /** @type {Site[]} */
  const sites = [];

  /**
   * Gives the node's lines to a new probe. The probe around it keeps a line that the node only ends.
   * @param {t.Node} node
   * @param {number} outer
   */
  function addProbe(node, outer) {
    const { start, first, last } = span(node);
    const own = new Set(Array.from({ length: last - first + 1 }, (_, i) => first + i));
    const startsLine = source.slice(start - (node.loc?.start.column ?? 0), start).trim() === "";
    for (const line of own) {
      if (line > first || startsLine) lines[outer - firstProbe]?.delete(line);
    }
    return firstProbe + lines.push(own) - 1;
  }

  /**
   * @param {t.Node} node
   * @param {t.Node} parent
   * @param {{ probe: number, owner: number, watched: boolean }} outer
   */
  function visit(node, parent, outer) {
    const here = { ...outer };
    /** @type {Insertion[]} */
    const closers = [];
    /** @type {(start: number, open: string, end: number, close: string) => void} */
    const wrap = (start, open, end, close) => {
      insertions.push({ at: start, text: open, owner: here.owner });
      closers.unshift({ at: end, text: close, owner: here.owner });
    };
    const { start, end } = span(node);
    if (outer.probe >= 0 && types.isExpression(node)) sites.push({ node, parent, probe: outer.probe });

    const isInstanceField = (types.isClassProperty(node) || types.isClassPrivateProperty(node)) && !node.static;
    const isStep = types.isStatement(node) && !types.isBlockStatement(node) && !types.isDeclaration(node);
    const isLoopVariable = types.isFor(parent) && parent.body !== node;
    const isVariable = types.isVariableDeclaration(node) && !isLoopVariable;
    if (types.isFunction(node)) {
      here.probe = addProbe(node, outer.probe);
      here.owner = start;
      // TypeScript does not allow a call of super inside a try block.
      here.watched = !types.isClassMethod(node, { kind: "constructor" });
      const [open, close] = here.watched ? watch(here.probe) : [`;${recorder}.hit(${here.probe});`, ""];
      const body = span(node.body);
      if (types.isBlockStatement(node.body)) {
        wrap(node.body.directives.at(-1)?.end ?? body.start + 1, open, body.end - 1, close);
      } else {
        // The result is assigned, and not passed through a call, so that TypeScript infers the same type for it.
        wrap(body.start, `{${open}return __result=(`, body.end, `)${close}}`);
      }
    } else if (isInstanceField && node.value && !types.isFunction(node.value)) {
      here.probe = addProbe(node, outer.probe);
      here.owner = start;
      wrap(span(node.value).start, `(${recorder}.hit(${here.probe}),`, span(node.value).end, ")");
    } else if (outer.probe >= 0 && (isStep || isVariable) && !types.isLabeledStatement(parent)) {
      here.probe = addProbe(node, outer.probe);
      const [open, close] = types.isBlockStatement(parent) || types.isSwitchCase(parent) ? ["", ""] : ["{", "}"];
      wrap(start, `${open}${recorder}.hit(${here.probe});`, end, close);
    }
    if (types.isReturnStatement(node) && node.argument && here.watched) {
      wrap(span(node.argument).start, " __result=(", span(node.argument).end, ")");
    }

    for (const key of types.VISITOR_KEYS[node.type]) {
      for (const child of [Reflect.get(node, key)].flat()) {
        if (child) visit(child, node, here);
      }
    }
    insertions.push(...closers);
  }

  if (program.body.length > 0) {
    const afterShebang = program.interpreter ? source.indexOf("\n") + 1 : 0;
    if (isTypeScript(name)) insertions.push({ at: afterShebang, text: "// @ts-nocheck\n", owner: -1 });
    insertions.push({ at: span(program.body[0]).start, text: `;${recorder}.importing(1);`, owner: -1 });
    visit(program, program, { probe: -1, owner: -1, watched: false });
    insertions.push({ at: source.length, text: `\n;${recorder}.importing(-1);\n`, owner: -1 });
  }
  return { insertions: insertions.sort((a, b) => a.at - b.at), lines: lines.map((set) => [...set]), sites };
}

/**
 * Returns the text before and after a function's body that reports how each call ends.
 * @param {number} probe
 */
function watch(probe) {
  return [
    `;let __result,__threw;${recorder}.enter(${probe});try{`,
    `}catch(__error){__threw=true;throw __result=__error}finally{${recorder}.leave(${probe},__result,__threw)}`,
  ];
}

module.exports = { placeProbes, recorder, span, isTypeScript };
