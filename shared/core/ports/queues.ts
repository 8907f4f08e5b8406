export interface QueueMessage {
  id: string;
  receipt: string;
  body: string;
  /** 1 on the first receive. */
  receiveCount: number;
  /** Epoch milliseconds. */
  sentAt: number;
  /** Its message group, where the receiver is told. */
  group?: string;
}

export interface QueueDepth {
  visible: number;
  inFlight: number;
}

export function messageCount({ visible, inFlight }: QueueDepth): number {
  return visible + inFlight;
}

/** SQS standard queues, by URL: at least once, in any order. Faults throw InfraError. */
export interface Queues {
  /**
   * Any number of bodies. Throws unless every one was accepted; some may have been. In a backlog, the messages of a
   * `group` that takes much of the consumers' time are received after those of others.
   */
  send(queue: string, bodies: string[], group?: string): Promise<void>;
  /** Up to `max` (at most 10). An empty answer does not prove that the queue is empty. */
  receive(
    queue: string,
    options: { max: number; visibilitySeconds: number; waitSeconds: number },
  ): Promise<QueueMessage[]>;
  delete(queue: string, receipt: string): Promise<void>;
  /** Shows a received message again after that long. */
  setVisibility(queue: string, receipt: string, seconds: number): Promise<void>;
  /** Approximate. */
  depth(queue: string): Promise<QueueDepth>;
}
