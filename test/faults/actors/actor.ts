import type { Observer } from '../audits/observer.js';
import type { World } from '../engine/world.js';

/** Somebody who takes part in a run. It acts by setting timers, and reaches the services through a Process. */
export interface Actor {
  /** Before the first wave, with no faults. */
  prepare?(world: World): void;
  /** Sets the timers for the waves. `seen` is the true ledger, to choose targets from. */
  start(world: World, seen: Observer): void;
  /** After the faults have stopped, once in each round of recovery. */
  recover?(world: World, seen: Observer): void;
  /** Whether it needs another round of recovery. */
  isBusy?(world: World, seen: Observer): boolean;
  /** After recovery, a few times over more than a grace period. */
  tidy?(world: World): void;
}
