// Loaded into each Node process of a test run. It hands the module loaders the changed files with their probes and at most
// one mutant, so that neither is ever on disk in the working tree, and it records what the probes report.
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { different, fieldsOf, typeOf } = require("./values.cjs");

/** @import { Plan, PlannedFile } from "./plan" */

const { appendFileSync, readFileSync } = fs;
const { readFile } = fs.promises;
const eventsPath = String(process.env.SPECWARRANT_PROVE_EVENTS);
/** @type {Plan} */
const plan = JSON.parse(readFileSync(path.join(__dirname, "plan.json"), "utf8"));
const mutant = plan.mutants[Number(process.env.SPECWARRANT_PROVE_MUTANT)];
const files = new Map(plan.files.map((file) => [file.path, file]));

// Jest's, Vite's and Node's own. Any other reader gets the real file, since it may be a compiler that writes what it reads.
const moduleLoaders = /jest-runtime|@jest[\\/]transform|loadAndTransform|node:internal\/modules/;

/** @param {PlannedFile} file */
function rewrite(file) {
  let edits = file.insertions.map(({ at, text, owner }) => ({ start: at, end: at, text, owner }));
  if (mutant?.file === file.name) {
    edits = edits.filter(({ owner }) => owner < mutant.start || owner >= mutant.end);
    edits.push({ start: mutant.start, end: mutant.end, text: mutant.code, owner: -1 });
    edits.sort((a, b) => a.start - b.start);
  }
  const pieces = edits.map((edit, i) => file.source.slice(edits[i - 1]?.end ?? 0, edit.start) + edit.text);
  return pieces.join("") + file.source.slice(edits.at(-1)?.end ?? 0);
}

/**
 * Returns what a module loader reads in place of a changed file.
 * @param {unknown} target
 * @param {unknown} options
 * @param {CallableFunction} reader The function whose caller is asking.
 */
function overlay(target, options, reader) {
  const name = target instanceof URL ? fileURLToPath(target) : target;
  const file = typeof name === "string" && files.get(path.normalize(name));
  if (!file) return undefined;
  const trace = { stack: "" };
  Error.captureStackTrace(trace, reader);
  const [, caller] = String(trace.stack).split("\n");
  // ts-jest reads a test's imports through TypeScript, and fills Jest's cache with them.
  const isTsJest = /ts-jest[\\/]dist/.test(trace.stack);
  if (!moduleLoaders.test(caller) && !isTsJest) return undefined;
  const wantsText = typeof options === "string" || Object(options).encoding;
  return wantsText ? rewrite(file) : Buffer.from(rewrite(file));
}

/** @param {Parameters<typeof readFileSync>} args */
function readOverlaySync(...args) {
  return overlay(args[0], args[1], readOverlaySync) ?? readFileSync(...args);
}

/** @param {Parameters<typeof readFile>} args */
async function readOverlay(...args) {
  return overlay(args[0], args[1], readOverlay) ?? readFile(...args);
}

Object.assign(fs, { readFileSync: readOverlaySync });
Object.assign(fs.promises, { readFile: readOverlay });

const maxFields = 50;
/** @type {Set<string | number>} */
const seen = new Set();
let imports = 0;
let depth = 0;

/**
 * Writes an event at once, since a worker may be killed with no chance to flush. trace.go reads them.
 * @param {string | number} key Only the first event with this key is written.
 * @param {{ event: "hit" | "type" | "threw" | "mutated", probe?: number, depth?: number, field?: string, type?: string }} event
 */
function record(key, event) {
  if (imports > 0 || seen.has(key)) return;
  seen.add(key);
  appendFileSync(eventsPath, `${JSON.stringify(event)}\n`);
}

const recorder = {
  /** @param {number} step 1 as a module starts to load, and -1 once it has. */
  importing(step) {
    imports += step;
  },
  /** @param {number} probe */
  hit(probe) {
    if (!seen.has(probe)) record(probe, { event: "hit", probe, depth });
  },
  /** @param {number} probe */
  enter(probe) {
    depth++;
    recorder.hit(probe);
  },
  /**
   * @param {number} probe
   * @param {unknown} result What the function returned or threw.
   * @param {boolean} [threw]
   */
  leave(probe, result, threw) {
    depth--;
    const event = threw ? "threw" : "type";
    const type = threw ? String(Object(result).name) : typeOf(result);
    record(`${event} ${probe} ${type}`, { event, probe, type });
    if (type !== "object") return;
    for (const [field, value] of fieldsOf(result).slice(0, maxFields)) {
      record(`field ${probe} ${typeOf(value)} ${field}`, { event, probe, field, type: typeOf(value) });
    }
  },
  mutated() {
    record("mutated", { event: "mutated" });
  },
  /** @param {unknown} value */
  different: (value) => (imports > 0 ? value : different(value, recorder.mutated)),
};

Object.assign(process, { __specwarrant: recorder });
