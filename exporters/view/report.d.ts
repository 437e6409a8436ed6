// The JSON of /api/v1/views/ID. docs/metrics.md explains the fields.

export interface Job {
  id: string;
  program: string;
  user: string;
  ranks: number;
  threads: number;
  elapsed_seconds: number;
  state: "running" | "finished" | "aborted" | "lost";
}

export interface Efficiency {
  parallel: number | null;
  load_balance: number | null;
  communication: number | null;
  threads: number | null;
}

export interface JobEntry extends Job {
  efficiency: Efficiency;
  active_findings: number;
}

export interface Finding {
  id: number;
  kind: string;
  reason: string;
  active: boolean;
  seconds: number;
  saving_summary: string;
  parts_summary: string;
  waiting_ranks: number[];
  cause: { function: string; called_from: string };
  calls: { summary: string }[];
  summary: string;
  advice: string;
}

export interface History {
  start_seconds: number;
  interval_seconds: number;
  ranks_per_group: number;
  efficiency: (number | null)[];
  waiting: (number | null)[][];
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
  hot: (Place & { seconds: number })[];
  jobs: string[];
}

export interface Reading {
  seconds: number;
  cores: number;
  memory_bytes: number;
  io_bytes_per_second: number;
  gpu_use: number;
  gpu_memory_bytes: number;
}

export interface Kernel {
  fate: "alive" | "left" | "killed" | "out_of_memory";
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
}

export interface Report {
  breakdown: Record<string, number>;
  io: { read_bytes: number; written_bytes: number };
  profile: ProfileEntry[];
  profile_caveat: string;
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
