// What CloudFormation would make of a template: conditions decided, and references replaced by names.
import { describeStack, REGION } from '../../apps/local/resources.js';

export const ACCOUNT = '000000000000';

const SUB_VARIABLE = /\$\{([^}]+)\}/g;
const capitalized = (name: string) => name[0].toUpperCase() + name.slice(1);

export function arnOf(service: string, path: string) {
  return service === 's3' ? `arn:aws:s3:::${path}` : `arn:aws:${service}:${REGION}:${ACCOUNT}:${path}`;
}

const ARNS = {
  'AWS::S3::Bucket': (name) => arnOf('s3', name),
  'AWS::SQS::Queue': (url) => arnOf('sqs', url.split('/').at(-1)),
  'AWS::DynamoDB::Table': (name) => arnOf('dynamodb', `table/${name}`),
  'AWS::Logs::LogGroup': (name) => arnOf('logs', `log-group:${name}:*`),
};

/** Buckets, queues and tables get the names that they have in the local stack. An absent resource throws if used. */
export function resolveTemplate(template, { stackName = 'lakegate-dev', local = describeStack(4600, 'run') } = {}) {
  const suffixes = { Bucket: local.buckets, Queue: local.queues, Table: local.tables };
  const names = {
    'AWS::Partition': 'aws',
    'AWS::Region': REGION,
    'AWS::AccountId': ACCOUNT,
    'AWS::URLSuffix': 'amazonaws.com',
    'AWS::StackName': stackName,
    'AWS::StackId': arnOf('cloudformation', `stack/${stackName}/id`),
    'AWS::NoValue': undefined,
  };
  for (const [suffix, group] of Object.entries(suffixes)) {
    for (const [role, name] of Object.entries(group)) names[capitalized(role) + suffix] = name;
  }

  const holds = (condition?: string) => condition === undefined || evaluate(template.Conditions[condition]);

  function reference(id: string, attribute?: string) {
    if (id.startsWith('AWS::') && id in names) return names[id];
    const resource = template.Resources[id];
    if (!resource || !holds(resource.Condition)) throw new Error(`${id} is referred to, and does not exist`);
    const ownName = resource.Type === 'AWS::SNS::Topic' ? arnOf('sns', id) : resource.Properties?.DatabaseInput?.Name;
    const name = names[id] ?? ownName ?? id;
    if (attribute === undefined) return name;
    if (attribute === 'TableBucketARN')
      return arnOf('s3tables', `bucket/${evaluate(resource.Properties.TableBucketName)}`);
    return attribute === 'Arn' && resource.Type in ARNS ? ARNS[resource.Type](name) : `${id}.${attribute}`;
  }

  const functions = {
    Ref: (id) => reference(id),
    'Fn::GetAtt': ([id, attribute]) => reference(id, attribute),
    'Fn::Sub': (text) => text.replace(SUB_VARIABLE, (_, name) => reference(...name.split('.'))),
    'Fn::Join': ([glue, parts]) => evaluate(parts).join(glue),
    'Fn::If': ([condition, yes, no]) => evaluate(evaluate(template.Conditions[condition]) ? yes : no),
    'Fn::Equals': ([a, b]) => evaluate(a) === evaluate(b),
    'Fn::And': (conditions) => conditions.every((one) => (one.Condition ? holds(one.Condition) : evaluate(one))),
    'Fn::Not': ([condition]) => !evaluate(condition),
  };

  function evaluate(node) {
    if (node === undefined) throw new Error('A condition is referred to, and does not exist');
    if (Array.isArray(node)) return node.map(evaluate).filter((value) => value !== undefined);
    if (typeof node !== 'object' || node === null) return node;
    const [first] = Object.keys(node);
    if (first === 'Ref' || first?.startsWith('Fn::')) return functions[first](node[first]);
    const entries = Object.entries(node).map(([key, value]) => [key, evaluate(value)]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  const present = (section) =>
    evaluate(Object.fromEntries(Object.entries(section).filter(([, { Condition }]) => holds(Condition))));
  const resources = present(template.Resources);
  return {
    resources,
    outputs: Object.fromEntries(Object.entries(present(template.Outputs)).map(([key, { Value }]) => [key, `${Value}`])),
    properties: (id: string) => resources[id].Properties,
    idsOf: (type: string) => Object.keys(resources).filter((id) => resources[id].Type === type),
  };
}

/** Every [resource, attribute] that a part of a template refers to, in both branches of each condition. */
export function referencesIn(node): [id: string, attribute?: string][] {
  if (typeof node !== 'object' || node === null) return [];
  const inText = [...(node['Fn::Sub'] ?? '').matchAll(SUB_VARIABLE)].map(([, name]) => name.split('.'));
  const own = [node.Ref && [node.Ref], node['Fn::GetAtt'], ...inText].filter((found) => found);
  return [...own.filter(([id]) => !id.startsWith('AWS::')), ...Object.values(node).flatMap(referencesIn)];
}
