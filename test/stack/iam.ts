// IAM's evaluation, for the policies of one account and the few operators that the template uses.

export interface Access {
  action: string;
  resource: string;
  /** The condition keys that the request itself has. */
  facts?: Facts;
}

type Facts = Record<string, string>;

const listOf = (value) => [value ?? []].flat();

const OPERATORS = {
  Bool: (fact, values) => values.includes(fact),
  StringEquals: (fact, values) => values.includes(fact),
  StringNotEquals: (fact, values) => !values.includes(fact),
  Null: (fact, values) => values.includes(String(fact === undefined)),
  StringLike: (fact, values, facts) => fact !== undefined && values.some((value) => matches(value, fact, facts)),
  'ForAllValues:StringEquals': (fact, values) => fact === undefined || values.includes(fact),
  'ForAllValues:StringLike': (fact, values) => fact === undefined || values.some((value) => matches(value, fact)),
  ArnEquals: (fact, values) => values.includes(fact),
  ArnNotEquals: (fact, values) => !values.includes(fact),
};

/** A pattern with a variable that has no value matches nothing. */
export function matches(pattern: string, text: string, facts: Facts = {}) {
  const filled = pattern.replace(/\$\{(.+?)\}/g, (_, name) => facts[name] ?? '\0');
  return new RegExp(`^${filled.replace(/[.+?^$()|[\]{}\\]/g, '\\$&').replaceAll('*', '.*')}$`, 's').test(text);
}

function applies(statement, { action, resource }: Access, facts: Facts) {
  const covers = (patterns) => listOf(patterns).some((pattern) => matches(pattern, resource, facts));
  const conditions = Object.entries(statement.Condition ?? {}).flatMap(([operator, tests]) =>
    Object.entries(tests).map(([key, values]) => OPERATORS[operator](facts[key], listOf(values), facts)),
  );
  return (
    listOf(statement.Action).some((pattern) => matches(pattern, action)) &&
    (statement.NotResource ? !covers(statement.NotResource) : covers(statement.Resource)) &&
    conditions.every(Boolean)
  );
}

/** Of a role, or of a policy of any kind. */
export function statementsOf(stack, id: string) {
  const { Policies, PolicyDocument, KeyPolicy } = stack.properties(id);
  return (Policies?.map((policy) => policy.PolicyDocument) ?? [PolicyDocument ?? KeyPolicy]).flatMap(
    ({ Statement }) => Statement,
  );
}

export function isDeniedByBucket(stack, access: Access, facts: Facts = {}) {
  return stack
    .idsOf('AWS::S3::BucketPolicy')
    .filter((id) => `${access.resource}/`.startsWith(`arn:aws:s3:::${stack.properties(id).Bucket}/`))
    .some((id) => refuses(stack, id, access, { 'aws:SecureTransport': 'true', ...facts }));
}

/** Whether the policy of a queue, topic or bucket refuses this to everyone. */
export function refuses(stack, policy: string, access: Access, facts: Facts) {
  return statementsOf(stack, policy).some(
    (one) => one.Effect === 'Deny' && one.Principal === '*' && applies(one, access, facts),
  );
}

/** For the role with this id, or for an identity that has the policy with this id. */
export function isAllowed(stack, id: string, access: Access, facts: Facts = {}) {
  const known = { 'aws:PrincipalArn': `${id}.Arn`, ...access.facts, ...facts };
  const effects = statementsOf(stack, id).flatMap((one) => (applies(one, access, known) ? one.Effect : []));
  return effects.includes('Allow') && !effects.includes('Deny') && !isDeniedByBucket(stack, access, known);
}

/** For an AWS service, under the resource's own policy. */
export function admits(stack, policy: string, service: string, access: Access, facts: Facts) {
  return statementsOf(stack, policy).some(
    (one) => one.Effect === 'Allow' && listOf(one.Principal.Service).includes(service) && applies(one, access, facts),
  );
}

/** Each action that is allowed, paired with each pattern of resources that it is allowed on. */
export function grantsOf(stack, id: string): Access[] {
  return statementsOf(stack, id).flatMap(({ Action, Resource }) =>
    listOf(Action).flatMap((action) => listOf(Resource).map((resource) => ({ action, resource }))),
  );
}
