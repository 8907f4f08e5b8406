// What `import ... from 'lakegate'` gives. Each export is a promise of compatibility, so none shows an inner type.
export { InfraError, ObjectGoneError, UsageError } from '../../shared/core/errors.js';
export type { Problem, Report } from '../../shared/core/report.js';
export { checkFile } from './check.js';
export { inferContract, type InferOptions } from './infer.js';
export { connect } from './stack.js';
export { parseContract, type Contract } from './contract.js';
export type { FileInput } from './file-input.js';
export type {
  Action,
  AppliedContract,
  ApplyOptions,
  ConnectOptions,
  DateOutcome,
  Delivery,
  DropOptions,
  ListedDelivery,
  ListOptions,
  NestedCell,
  NestedRow,
  ReadOptions,
  RebuildOptions,
  RebuildOutcome,
  Resolution,
  Row,
  Stack,
  WaitOptions,
} from './stack.js';
