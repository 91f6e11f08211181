import type { Lab } from "./lab.js";
import { type Command, type Measurement, median } from "./measure.js";

/** One piece of work, done by Freshet and by a peer. */
export interface Contest {
  /** Selects it on the command line. */
  readonly name: string;
  readonly work: string;
  readonly peer: string;
  /** The most that Freshet's time should be, over the peer's. */
  readonly target: number;
  /** For work so short that one round says little. */
  readonly rounds?: number;
  /** Gets ready for a round. Nothing here is timed. */
  setUp(lab: Lab): Promise<Round>;
}

export interface Round {
  readonly freshet: Command;
  readonly peer: Command;
  /** For a command that builds on the peer's. Otherwise the two take turns at going first. */
  readonly afterPeer?: () => Promise<unknown>;
  /** Throws unless the two have the same result. `output` is what Freshet printed. */
  check(output: string): Promise<void>;
  tearDown?(): Promise<unknown>;
}

export interface ContestResult {
  /** Of each round. */
  readonly ratios: readonly number[];
  readonly freshet: Cost;
  readonly peer: Cost;
}

/** The median time, and the highest peak. */
export type Cost = Pick<Measurement, "seconds" | "peakBytes">;

export async function hold(contest: Contest, lab: Lab, rounds: number): Promise<ContestResult> {
  const results: { readonly freshet: Measurement; readonly peer: Measurement }[] = [];
  for (let at = 0; at < rounds; at++) {
    const round = await contest.setUp(lab);
    const early = at % 2 === 1 && !round.afterPeer ? await lab.measure(round.freshet) : undefined;
    const peer = await lab.measure(round.peer);
    await round.afterPeer?.();
    const freshet = early ?? (await lab.measure(round.freshet));
    await round.check(freshet.output);
    await round.tearDown?.();
    results.push({ freshet, peer });
  }
  return {
    ratios: results.map(({ freshet, peer }) => freshet.seconds / peer.seconds),
    freshet: costOf(results.map(({ freshet }) => freshet)),
    peer: costOf(results.map(({ peer }) => peer)),
  };
}

function costOf(measurements: readonly Measurement[]): Cost {
  return {
    seconds: median(measurements.map(({ seconds }) => seconds)),
    peakBytes: Math.max(...measurements.map(({ peakBytes }) => peakBytes)),
  };
}
