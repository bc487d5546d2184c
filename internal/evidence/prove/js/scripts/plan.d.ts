/** What analyze.cjs writes, and preload.cjs and plan.go read. Offsets count UTF-16 code units. */
export interface Plan {
  files: PlannedFile[];
  /** For each probe, the lines that have run once it is hit. */
  probes: { file: string; lines: number[] }[];
  mutants: Mutant[];
}

export interface SourceFile {
  /** The path from the repository's root. */
  name: string;
  /** The absolute path, with no symbolic link in it. */
  path: string;
  changed: number[];
}

export interface PlannedFile extends SourceFile {
  source: string;
  /** In the order in which they appear. */
  insertions: Insertion[];
}

export interface Insertion {
  at: number;
  text: string;
  /** Where the enclosing function starts, or -1. A mutant that replaces the function drops the insertion. */
  owner: number;
}

export interface Mutant {
  file: string;
  line: number;
  kind: "return" | "effect" | "stryker" | "variable";
  /** The probe of the statement that holds it. */
  probe: number;
  start: number;
  end: number;
  code: string;
  before: string;
  after: string;
}
