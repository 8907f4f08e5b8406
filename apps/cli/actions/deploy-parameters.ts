// Serverless ignores a misspelt parameter, and CloudFormation finds a wrong value only minutes into a deployment.
import { closest } from 'fastest-levenshtein';
import { isMap, isScalar, LineCounter, parseDocument, type Pair } from 'yaml';
import { UsageError } from '../../../shared/core/errors.js';

interface Rule {
  accepts(text: string): boolean;
  expected: string;
}

const KEY_ARN = String.raw`arn:aws[a-z-]*:kms:[a-z\d-]+:\d{12}:key/[\w-]+`;
const LOG_DAYS = [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 2192, 2557, 2922, 3288, 3653];
/** No attempt may last half the grace period, and Lambda allows one 900 s. */
const LEAST_GRACE_SECONDS = 2 * 900 + 1;

const BOOLEAN = like('true|false', 'true or false');

const RULES: Record<string, Rule> = {
  kmsKey: like(`|create|${KEY_ARN}`, '"create", or the ARN of a key (not of an alias)'),
  enforceKey: BOOLEAN,
  objectLockDays: between(0, 36_500),
  objectLockMode: like('GOVERNANCE|COMPLIANCE', 'GOVERNANCE or COMPLIANCE'),
  rawBucket: like(String.raw`|[a-z\d][a-z\d.-]{1,61}[a-z\d]`, "a bucket's name, without s3://"),
  rawBucketKey: like(`|${KEY_ARN}`, 'the ARN of a key (not of an alias)'),
  rawTierDays: between(1, 36_500),
  alertEmail: like(String.raw`|[^\s@,]+@[^\s@,]+`, 'one e-mail address'),
  alertWebhook: like(String.raw`|https://\S+`, 'an https URL'),
  alertValues: BOOLEAN,
  glueDatabase: like(String.raw`[a-z\d_-]{1,249}`, 'lower-case letters, digits and underscores'),
  createGlueDatabases: BOOLEAN,
  tableBucket: like('|create', '"create", or leave it out'),
  datasetMetrics: BOOLEAN,
  validateConcurrency: between(2, 1000),
  retryBaseSeconds: between(1, 3600),
  graceSeconds: between(LEAST_GRACE_SECONDS, 365 * 86_400),
  logDays: like(LOG_DAYS.join('|'), `one of ${LOG_DAYS.join(', ')}`),
  accessLogDays: between(1, 36_500),
};

/** A serverless.yml from an earlier release lacks the line through which each of these takes effect. */
const WIRING: Record<string, { word: string; place: string } | undefined> = {
  createGlueDatabases: { word: 'stack/optional-glue.yml', place: 'resources' },
  tableBucket: { word: 'LAKEGATE_TABLE_BUCKET_ARN', place: 'functions.mirror.environment' },
  datasetMetrics: { word: 'LAKEGATE_DATASET_METRICS', place: 'provider.environment' },
};

function like(pattern: string, expected: string): Rule {
  return { accepts: (text) => new RegExp(`^(${pattern})$`).test(text), expected };
}

function between(least: number, most: number): Rule {
  const accepts = (text: string): boolean => /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most;
  return { accepts, expected: `a whole number from ${least} to ${most}` };
}

interface Parameter {
  value: string;
  line: number;
}

/** Checks the stage's parameters in the text of a serverless.yml. A value with a variable is left to serverless. */
export function checkParameters(text: string, fileName: string, stage: string): void {
  const parameters = readParameters(text, fileName, stage);
  const mistakes = [...parameters].flatMap(([name, { value, line }]) => {
    const mistake = Object.hasOwn(RULES, name) ? (wrongValue(name, value) ?? unwired(name, text)) : unused(name, text);
    return mistake === undefined ? [] : `${fileName}, line ${line}: ${mistake}`;
  });
  const lock = parameters.get('objectLockDays');
  if (lock && lock.value !== '0' && parameters.get('rawBucket')?.value) {
    const remedy = 'Set Object Lock on that bucket itself, and remove objectLockDays.';
    mistakes.push(`${fileName}, line ${lock.line}: the stack cannot lock an existing rawBucket. ${remedy}`);
  }
  if (mistakes.length > 0) throw new UsageError('invalid_parameter', mistakes.join('\n'));
}

/** Settings that are valid but probably a mistake. */
export function parameterWarnings(text: string, fileName: string, stage: string): string[] {
  if (readParameters(text, fileName, stage).get('alertEmail')?.value) return [];
  return [
    `Nobody will get alarms. Set alertEmail in ${fileName}, or subscribe to the stack's AlarmTopic and AlertTopic.`,
  ];
}

/** The default name has the stage's hyphens. It is easily changed only until somebody reads a table by it. */
export function glueNameWarning(text: string, fileName: string, stage: string): string | undefined {
  const name = readParameters(text, fileName, stage).get('glueDatabase')?.value.replaceAll('${sls:stage}', stage);
  if (!name?.includes('-') || name.includes('${')) return undefined;
  return (
    `Athena and Iceberg's Glue catalog take no hyphen, and the Glue database is named ${name}. Before a contract ` +
    `has "publish: [glue]", set glueDatabase to ${name.replaceAll('-', '_')} in ${fileName}, and deploy again.`
  );
}

function wrongValue(name: string, value: string): string | undefined {
  if (value.includes('${') || RULES[name].accepts(value)) return undefined;
  return `${name} is "${value}". Give ${RULES[name].expected}.`;
}

function unwired(name: string, text: string): string | undefined {
  const wiring = WIRING[name];
  if (!wiring || text.includes(wiring.word)) return undefined;
  const remedy = `Copy that line from the serverless.yml that "lakegate init" writes in an empty folder.`;
  return `${name} has no effect without ${wiring.word} under ${wiring.place}. ${remedy}`;
}

/** An unknown parameter is allowed if the file refers to it, since a project may add its own. */
function unused(name: string, text: string): string | undefined {
  if (text.split(/\bparam:/).some((rest, at) => at > 0 && /^[\w-]+/.exec(rest)?.[0] === name)) return undefined;
  return `nothing uses the parameter ${name}. Did you mean ${closest(name, Object.keys(RULES))}?`;
}

export function readParameters(text: string, fileName: string, stage: string): Map<string, Parameter> {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter });
  const [error] = document.errors;
  if (error) throw new UsageError('invalid_yaml', `${fileName} is not valid YAML: ${error.message}`);
  const pairs = ['default', stage].flatMap((block): Pair[] => {
    const node = document.getIn(['params', block]);
    return isMap(node) ? node.items : [];
  });
  const parameters = new Map<string, Parameter>();
  for (const { key, value } of pairs) {
    if (!isScalar(key) || !isScalar(value) || value.value === null) continue;
    parameters.set(key.toString(), { value: value.toString(), line: lineCounter.linePos(key.range![0]).line });
  }
  return parameters;
}
