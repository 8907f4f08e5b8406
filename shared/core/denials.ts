// The permissions that a refused call lacked. They travel in its message, since that is all that the ledger keeps.

const NAMED_BY_AWS = /not authorized to perform:? ([a-z\d-]+:\w+)/i;
const NAMED_BY_US = /The call needs ((?:[a-z\d]+:\w+(?:, )?)+)\./;

/** AWS's word counts where it gives one: what was refused may be the KMS key, and not the call itself. */
export function withPermissions(message: string, needed: string[]): string {
  if (needed.length === 0 || NAMED_BY_AWS.test(message)) return message;
  return `${message.replace(/\.?$/, '.')} The call needs ${needed.join(', ')}.`;
}

/** Empty unless the message is that of a refusal. Of several, at least one is lacking. */
export function deniedPermissions(message: string): string[] {
  return (NAMED_BY_AWS.exec(message) ?? NAMED_BY_US.exec(message))?.[1].split(', ') ?? [];
}
