import { createHash } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { AbortMultipartUploadCommand, type PutObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { MB } from '../core/limits.js';
import { locationOf } from '../core/location.js';
import type { ByteSink } from '../core/ports/bytes.js';
import type { ObjectAddress, UploadOptions } from '../core/ports/objects.js';
import type { Call } from './client.js';

const PART_BYTES = 8 * MB;
const MAX_PARTS = 10_000;

/** Memory is bounded: one part is sent while the next one is filled. */
export function uploadSink(client: S3Client, call: Call, address: ObjectAddress, options: UploadOptions): ByteSink {
  const action = `write ${locationOf(address)}`;

  /** Gives each of the library's requests the timeouts and the error messages that every other request has. */
  async function send(command: PutObjectCommand): Promise<unknown> {
    const { input } = command;
    // MD5, since S3's other checksums must also be declared when the upload starts and listed when it ends.
    if (options.checksum && input.Body instanceof Uint8Array) {
      input.ContentMD5 = createHash('md5').update(input.Body).digest('base64');
    }
    const answer = call(action, (request) => client.send(command, request));
    // A failed abort must not hide the first fault. The bucket's lifecycle rule removes the parts.
    return command instanceof AbortMultipartUploadCommand ? answer.catch(() => {}) : answer;
  }

  const body = new PassThrough({ readableHighWaterMark: PART_BYTES });
  const done = new Upload({
    client: { config: client.config, send },
    params: { Bucket: address.bucket, Key: address.key, Body: body },
    partSize: Math.max(PART_BYTES, Math.ceil((options.size ?? 0) / MAX_PARTS)),
    queueSize: 1,
  }).done();
  // A failure is thrown by a later write or by close, and until then must not count as unhandled.
  const ended = done.catch(() => {});
  body.on('error', () => {});

  return {
    async write(bytes) {
      for (let at = 0; at < bytes.length; at += MB) {
        // A copy, because the caller may reuse its bytes.
        if (body.write(Buffer.from(bytes.subarray(at, at + MB)))) continue;
        await Promise.race([new Promise((resolve) => body.once('drain', resolve)), done]);
      }
    },
    async close() {
      body.end();
      await done;
    },
    // Unlike the library's own abort, this waits for the part in flight, which S3 would otherwise keep and bill.
    async abort() {
      body.destroy(new Error(`Cannot ${action}: the upload was aborted`));
      await ended;
    },
  };
}
