/** A name is part of a file's name locally, and of a secret's on AWS. */
export const SECRET_NAME = /^[A-Za-z0-9][\w.-]{0,127}$/;
export const SECRET_NAME_ADVICE = 'Use up to 128 letters, digits, _, . and -, starting with a letter or digit';

/** What Secrets Manager allows. */
export const MAX_SECRET_BYTES = 65_536;

/** One stack's secrets, by name. Faults throw InfraError, and no error quotes a value. */
export interface Secrets {
  /** Undefined when it has not been set. Nothing is cached, so a new value counts from the next file. */
  get(name: string): Promise<string | undefined>;
  /** Creates the secret, or replaces its value. */
  set(name: string, value: string): Promise<void>;
  /** Does nothing if the secret exists. Of several at once, one wins. */
  create(name: string, value: string): Promise<void>;
}
