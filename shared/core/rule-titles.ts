/** For the rules whose code would mean little to someone who has not seen the contract. */
const RULE_TITLES: Record<string, string> = {
  required: 'Missing value',
  unique: 'Repeated value',
  min: 'Value too low',
  max: 'Value too high',
  one_of: 'Value not allowed',
  pattern: 'Value in the wrong form',
  pattern_timeout: 'Pattern too slow',
  min_rows: 'Too few rows',
  max_null_share: 'Too many empty values',
  max_rejected_share: 'Too many bad rows',
  max_row_count_change: 'Unusual row count',
  held: 'Quarantined by an operator',
};

export function ruleTitle(code: string): string {
  return RULE_TITLES[code] ?? code[0].toUpperCase() + code.slice(1).replaceAll('_', ' ');
}
