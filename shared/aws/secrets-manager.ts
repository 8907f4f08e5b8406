import {
  CreateSecretCommand,
  GetSecretValueCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import type { Secrets } from '../core/ports/secrets.js';
import { caller, clientConfig, faultName, type Call, type ClientOptions } from './client.js';

const DEFAULT_TIMEOUT_MS = 5000;
const NOT_FOUND = 'ResourceNotFoundException';

export class ManagedSecrets implements Secrets {
  private readonly client: SecretsManagerClient;
  private readonly call: Call;

  constructor(
    options: ClientOptions,
    /** Stands before each name. The stack's roles are allowed only the secrets that have it. */
    private readonly prefix: string,
  ) {
    const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.client = new SecretsManagerClient(clientConfig(options, timeoutMs));
    this.call = caller('SecretsManager', options, timeoutMs);
  }

  async get(name: string): Promise<string | undefined> {
    const SecretId = this.prefix + name;
    const command = new GetSecretValueCommand({ SecretId });
    try {
      const secret = await this.call(`read ${SecretId}`, (options) => this.client.send(command, options));
      return secret.SecretString ?? new TextDecoder().decode(secret.SecretBinary);
    } catch (error) {
      if (faultName(error) === NOT_FOUND) return undefined;
      throw error;
    }
  }

  async create(name: string, SecretString: string): Promise<void> {
    const Name = this.prefix + name;
    try {
      const create = new CreateSecretCommand({ Name, SecretString });
      await this.call(`create ${Name}`, (options) => this.client.send(create, options));
    } catch (error) {
      if (faultName(error) !== 'ResourceExistsException') throw error;
    }
  }

  async set(name: string, SecretString: string): Promise<void> {
    const SecretId = this.prefix + name;
    try {
      const put = new PutSecretValueCommand({ SecretId, SecretString });
      await this.call(`write ${SecretId}`, (options) => this.client.send(put, options));
    } catch (error) {
      if (faultName(error) !== NOT_FOUND) throw error;
      const create = new CreateSecretCommand({ Name: SecretId, SecretString });
      await this.call(`create ${SecretId}`, (options) => this.client.send(create, options));
    }
  }
}
