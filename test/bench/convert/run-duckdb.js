// The peer as a process of its own: node run-duckdb.js SQL
import process from 'node:process';
import { DuckDBInstance } from '@duckdb/node-api';

const instance = await DuckDBInstance.create(':memory:', { threads: '1', autoinstall_known_extensions: 'false' });
const connection = await instance.connect();
globalThis.startUp = process.cpuUsage();
await connection.run(process.argv[2]);
