// The JSON of /api/v1/views/ID. docs/metrics.md explains the fields.

export interface Job {
  id: string;
  program: string;
  user: string;
  ranks: number;
  elapsed_seconds: number;
  state: "running" | "finished" | "aborted";
}

export interface Efficiency {
  parallel: number | null;
  load_balance: number | null;
  communication: number | null;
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
  saving_seconds: number;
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

export interface Report {
  job: Job;
  notes: string[];
  findings: Finding[];
  traffic: { messages: number; bytes: number };
  efficiency: Efficiency;
  history: History;
  matrix: Matrix;
  call_tree: CallNode[];
}
