// The JSON of /api/v1/views/ID. docs/metrics.md explains the fields.

export interface Job {
  id: string;
  program: string;
  type?: string;
  name: string;
  started_at?: number | null;
  user: string;
  ranks: number;
  threads: number;
  elapsed_seconds: number;
  state: "running" | "finished" | "aborted" | "lost";
}

export interface Efficiency {
  /** Reports of earlier releases lack it. */
  overall?: number | null;
  parallel: number | null;
  load_balance: number | null;
  communication: number | null;
  threads: number | null;
}

/** A job that is only stored has no more than its id, user and stored_at. */
export interface JobEntry {
  id: string;
  report: string | null;
  array_task: string;
  user: string;
  name: string;
  program: string;
  state: string;
  started_at: number;
  ended_at: number | null;
  elapsed_seconds: number;
  cores: number;
  efficiency: number | null;
  lost_core_seconds: number;
  reason: string;
  cause: string;
}

export interface JobPage {
  jobs: JobEntry[];
  next: string | null;
  notes: string[];
  is_service: boolean;
  server: string;
}

export interface WasteSum {
  lost_core_seconds: number;
  core_seconds: number;
  lost_gpu_seconds: number;
  gpu_seconds: number;
  jobs: number;
  trend: number[];
}

export interface SlowNode {
  node: string;
  summary: string;
  evidence: { job: string; user: string; program: string; function: string; lateness: number }[];
}

export interface Waste {
  by: string;
  since: number;
  until: number;
  of: "cores" | "gpus";
  total: WasteSum;
  rows: (WasteSum & { key: string; job?: JobEntry })[];
  more_rows: number;
  slow_nodes: SlowNode[];
  notes: string[];
}

export interface CodePlace {
  function: string;
  file: string;
  line: number;
}

export interface Member {
  kind: string;
  name: string;
  id: number | null;
  seconds: number;
  cpu_seconds: number;
}

export interface OwnLine extends CodePlace {
  seconds: number;
  calls: string;
}

export interface Example {
  start_seconds: number;
  end_seconds: number;
  in_order: boolean;
  rows: {
    rank: number;
    thread: number;
    name?: string;
    spans: { from: number; to: number; kind: string; name: string }[];
  }[];
  arrows: { from_row: number; from: number; to_row: number; to: number }[];
}

export interface Finding {
  id: number;
  kind: string;
  reason: string;
  active: boolean;
  seconds: number;
  saving_summary?: string;
  parts_summary?: string;
  causing_ranks: number[];
  waiting_ranks: number[];
  cause: CodePlace & { called_from: string; parts?: (CodePlace & { seconds: number })[] };
  where: CodePlace & { call: string };
  calls: { summary: string; call: string; where: CodePlace }[];
  spells?: [number, number][];
  example?: Example | null;
  summary: string;
  advice: string;
  explanation?: string;
}

/** By "FILE:LINE". */
export type Sources = Record<string, { first_line: number; lines: string[]; changed: boolean }>;

/** What the reader has chosen or looks for. */
export interface Focus {
  query: string;
  isCause(name: string): boolean;
  isSought(name: string, place: { file: string; line: number }): boolean;
  has(node: CallNode): boolean;
}

interface ComparedFinding {
  summary: string;
  saving_seconds: number;
  saving_if_removed_seconds: number | null;
}

interface ComparedCode {
  mean_seconds: number;
  most_seconds: number | null;
}

export interface Comparison {
  before: { elapsed_seconds: number };
  after: { elapsed_seconds: number };
  notes: string[];
  saved_seconds: number;
  foreseen: ComparedFinding | null;
  findings: { change: string; before: ComparedFinding | null; after: ComparedFinding | null }[];
  functions: { function: string; before: ComparedCode; after: ComparedCode }[];
}

export interface Compared {
  comparison: Comparison;
  reports: Report[];
  swap?: Record<string, string>;
}

export type Shown = Compared | Waste | { report: Report; sources: Sources };

export interface History {
  start_seconds: number;
  interval_seconds: number;
  ranks_per_group: number;
  efficiency: (number | null)[];
  waiting: (number | null)[][];
  breakdown?: Record<string, (number | null)[]>;
}

export interface Matrix {
  ranks_per_group: number;
  messages: number[][];
  bytes: number[][];
}

export interface CallNode {
  depth: number;
  name: string;
  kind: string;
  file: string;
  line: number;
  calls: number;
  seconds: number;
  waiting_seconds: number;
  caused_seconds: number;
  messages: number;
  bytes: number;
  peers: [number, number][];
}

export interface Place {
  function: string;
  cell: number | null;
  file: string | null;
  line: number;
}

export interface Cell {
  execution_count: number;
  state: string;
  source: string;
  began_seconds: number;
  seconds: number;
  cpu_seconds: number;
  peak_memory_bytes: number;
  read_bytes: number;
  written_bytes: number;
  hot_lines: (Place & { seconds: number })[];
  hot_in_workers?: (Place & { seconds: number })[];
  memory_line?: Place | null;
  memory_line_bytes?: number;
  jobs: string[];
}

export interface Reading {
  seconds: number;
  cores: number;
  memory_bytes: number;
  io_bytes_per_second: number;
  gpu_use: number | null;
  gpu_memory_bytes: number;
}

export interface Kernel {
  fate: "alive" | "left" | "killed" | "out_of_memory" | "crashed";
  activity: "idle" | "computing" | "waiting" | "ended";
  stack: Place[];
  region: string;
  workers: number;
  cores_available: number;
  memory_limit_bytes: number;
  memory_limit_source: string;
  gpu_memory_total_bytes: number;
  readings: Reading[];
}

export interface ProfileEntry {
  function: string;
  file: string;
  line: number;
  seconds: number;
  blocked_seconds: number;
  total_seconds: number;
  least_seconds: number;
  most_seconds: number;
  most_on_rank: number;
  lines: { file: string; line: number }[];
}

export interface ProfileOverTime {
  start_seconds: number;
  interval_seconds: number;
  functions: { function: string; seconds: number[] }[];
}
export interface Gpus {
  idlest_ranks: { rank: number; mean_use: number | null; peak_memory_bytes: number }[];
  use_over_time: [number, number][];
  memory_over_time: [number, number][];
  summary: string;
}

export interface Report {
  /** Reports of earlier releases lack the optional ones. */
  gpus?: Gpus | null;
  gpu_waits?: (CodePlace & { call: string; seconds: number })[];
  steps?: { over_time: [number, number][]; summary: string } | null;
  memory?: { over_time: [number, number][]; summary: string };
  earlier_run?: { summary: string } | null;
  allocation?: { summary: string; fitting: string[] } | null;
  files?: { path: string; seconds: number; calls: number | null; bytes: number | null; where: CodePlace }[];
  profile_over_time?: ProfileOverTime | null;
  breakdown: Record<string, number>;
  io: { read_bytes: number; written_bytes: number };
  profile: ProfileEntry[];
  profile_caveat: string;
  own_lines?: OwnLine[];
  members?: Member[];
  kernel?: Kernel;
  cells?: Cell[];
  job: Job;
  notes: string[];
  findings: Finding[];
  verdict: { text: string; calm: boolean };
  traffic: { messages: number; bytes: number };
  efficiency: Efficiency;
  history: History;
  matrix: Matrix;
  call_tree: CallNode[];
}
