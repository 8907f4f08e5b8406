export type AlertKind =
  'quarantined' | 'failed' | 'late' | 'late_part' | 'batch_overdue' | 'stalled' | 'mirror_stopped' | 'events';

/** All its text is free of control characters. Only `lines` can hold a vendor's text. */
export interface Alert {
  kind: AlertKind;
  dataset?: string;
  owner?: string;
  /** How many files, dates or mirrors it is about. More than one makes it a digest. */
  count: number;
  subject: string;
  lines: string[];
  /** The arguments of the next `lakegate` command. */
  command: string;
}

/** A way to reach people. An alert may be sent more than once. */
export interface AlertChannel {
  /** It names the channel's queue in the ledger, so it must stay the same from run to run. */
  name: string;
  /** Resolves once the alert is accepted. Faults throw InfraError. */
  send(alert: Alert): Promise<void>;
}

export interface Alerting {
  channels: AlertChannel[];
  /** Lets alerts quote the values of cells. */
  showValues?: boolean;
  /** Of a deployed stack. Commands then name it. */
  stage?: string;
}

export function alertText({ lines, command }: Alert): string {
  return [...lines, '', `Next: lakegate ${command}`].join('\n');
}
