import { UsageError } from '../../../shared/core/errors.js';

/** What the system says when a person has named the wrong path. */
const PATH_FAULTS: Record<string, string> = {
  ENOENT: 'does not exist. Check the path',
  EISDIR: 'is a folder. Name a file',
  ENOTDIR: 'has a file where a folder should be. Check the path',
  EEXIST: 'is a file. Name a folder',
  EACCES: 'may not be used by this user. Check its permissions',
  EPERM: 'may not be used by this user. Check its permissions',
  EROFS: 'is on a read-only disk. Choose another place',
  ENAMETOOLONG: 'is too long a name. Check the path',
  ELOOP: 'is a link that leads back to itself. Check the path',
};

/** The mistake that a system error stands for, if it is one. */
export function pathFault(error: unknown): UsageError | undefined {
  const { code = '', path } = (error ?? {}) as NodeJS.ErrnoException;
  if (path === undefined || !(code in PATH_FAULTS)) return undefined;
  return new UsageError('bad_path', `${path} ${PATH_FAULTS[code]}.`, { cause: error });
}
