// What a release is asked about its own frozen folder. Ids that the folder holds go into the transcript as they are.
import { startDev, type Place } from '../build.js';
import { answerOf, command, type Request, type Step, type Transcript } from '../transcript.js';
import { ORDERS_WITH_NOTE } from './inputs.js';

const SETTLED = ['orders', 'stock', 'regions', 'prices', 'customers', 'types'];

export async function recordTranscript(place: Place): Promise<Transcript> {
  const dev = await startDev(place);
  const chapters: Transcript['chapters'] = {};
  let steps: Step[];
  const chapter = (title: string) => (steps = chapters[title] = []);

  async function record(exact: boolean, given: string | Request) {
    const request = typeof given === 'string' ? { run: given.split(' ') } : given;
    const answer = await answerOf(dev, request, exact);
    steps.push({ request, exact, answer });
    return answer?.lines?.[0] ?? answer?.body;
  }
  const same = (request: string | Request) => record(true, request);
  const alike = (request: string | Request) => record(false, request);
  const drop = (file: string) => alike(`drop ${file} --key ${file} --wait`);
  const rows = (dataset: string) => same(`table read ${dataset}`);

  try {
    await dev.settle();
    const [deliveries] = (await command(dev, ['deliveries', 'list'])).lines;
    const idOf = (key: string) => deliveries.findLast((delivery) => delivery.key === key).id;
    const bad = idOf('orders/2026-10-05.csv');

    chapter('finishes the work that was staged or queued');
    for (const dataset of ['visits', 'accounts']) {
      await rows(dataset);
      await alike(`deliveries list --dataset ${dataset}`);
    }
    await same({ deltaLog: 'regions' });

    chapter('gives the same rows, versions and deliveries');
    const histories = {};
    for (const dataset of SETTLED) {
      await same(`table read ${dataset} --lineage`);
      await same(`deliveries list --dataset ${dataset}`);
      histories[dataset] = await same(`table history ${dataset}`);
      await record(dataset !== 'regions', `table show ${dataset}`);
    }
    for (const { snapshot_id: id } of histories.orders) await same(`table read orders --snapshot ${id}`);
    await same('table read orders --tag audit --columns amount --where id>1');
    await same('table diff orders audit');
    await same('trace orders --where id=2');
    await same({ run: ['sql', 'select count(*) as n, sum(amount) as total from "orders@audit"'] });
    await same({ deltaLog: 'orders' });
    await same(`deliveries show ${idOf('orders/2026-10-04.csv')}`);
    await same('deliveries list --key orders/2026-10-01.csv');
    await same('deliveries list --dataset orders --date 2026-10-02');
    await alike('deliveries list --dataset orders --limit 2');
    await alike('table list');
    await alike('status --days 8');
    await alike('verify');

    chapter('shows what is quarantined or dead-lettered');
    await same('quarantine list');
    await same('quarantine list --rule invalid_value');
    await same(`quarantine show ${bad}`);
    await same(`quarantine export ${bad} --out rejected.csv`);
    await alike('dlq list');
    await same(`dlq show ${idOf('visits/failed.csv')}`);

    chapter("answers on the console's and the catalog's routes");
    for (const path of ['/', '/api/session', '/api/status?days=8', '/api/tables', '/api/deadLetters']) {
      await alike({ console: path });
    }
    const [{ snapshot_id: first }] = histories.orders.slice(-1);
    for (const path of [
      'deliveries?dataset=orders&state=quarantined&date=2026-10-05&rule=invalid_value',
      'deliveries?key=orders/2026-10-01.csv',
      `delivery?id=${bad}`,
      `excerpts?id=${bad}&lines=1`,
      `export?id=${bad}`,
      'table?name=orders',
      'history?name=prices',
      'contract?name=orders',
      `rows?name=orders&snapshot=${first}&where=id>0&lineage=on&offset=1`,
      'table?name=absent',
    ]) {
      await same({ console: `/api/${path}` });
    }
    await alike({ catalog: '/v1/config' });
    for (const path of ['', '/lake', '/lake/tables', '/lake/tables/types']) {
      await same({ catalog: `/v1/namespaces${path}` });
    }
    await same({ catalog: '/v1/namespaces/lake/tables/orders', method: 'HEAD' });

    chapter('keeps the shapes of the commands that need no stack, of dry runs and of errors');
    await same('check orders/2026-10-05.csv --contract orders.yaml');
    await same('check orders/2026-10-07.csv --contract orders.yaml --rows');
    await alike('infer orders/2026-10-07.csv --dataset shop');
    await alike('init new --dry-run');
    await alike('drop orders/2026-10-07.csv --dataset orders --dry-run');
    await alike('load visits/failed.csv --dry-run');
    await alike(`quarantine discard ${bad} --dry-run`);
    await alike('dlq replay --all --dry-run');
    await alike('backfill orders/ --dry-run');
    await alike('reconcile');
    await same('table read absent');

    chapter('goes on loading and correcting in each write mode');
    await alike('contract diff orders.yaml');
    await alike({ console: '/api/diffContract', post: { name: 'orders', text: ORDERS_WITH_NOTE } });
    await alike('contract apply orders.yaml');
    await alike({ console: '/api/applyContract', post: { name: 'orders', text: ORDERS_WITH_NOTE } });
    for (const file of ['2026-10-07.csv', '2026-10-02.csv', '2026-10-03_copy.csv']) await drop(`orders/${file}`);
    await drop('stock/2026-10-04_last.csv');
    for (const file of ['regions/2026-10-01.csv', 'regions/2026-10-06.csv']) await drop(file);
    for (const file of ['prices/2026-10-03.csv', 'prices/2026-10-06.csv']) await drop(file);
    await drop('customers/2026-10-06.csv');
    await alike({ console: '/api/drop?dataset=visits&name=console.csv', post: 'item,amount\nconsole,5\n' });
    for (const dataset of ['orders', 'stock', 'regions', 'prices', 'customers']) await rows(dataset);
    for (const dataset of ['orders', 'regions']) await same({ deltaLog: dataset });

    chapter('resolves what was quarantined or dead-lettered');
    await alike(`quarantine release ${idOf('orders/2026-10-06.csv')} --reason holiday --wait`);
    await alike('contract apply unknown.yaml');
    await alike(`quarantine retry ${idOf('unknown/a.csv')} --wait`);
    await alike({ console: '/api/resolveQuarantined', post: { action: 'discard', ids: [bad], reason: 'resent' } });
    await alike('dlq discard --all --dry-run');
    await alike(`dlq replay ${idOf('visits/failed.csv')} --wait`);
    const [{ id: junk }] = await same('dlq list');
    await alike({ console: '/api/resolveDeadLetters', post: { action: 'discard', ids: [junk], reason: 'junk' } });
    for (const dataset of ['orders', 'unknown', 'visits']) await rows(dataset);
    await same('dlq list');
    await same('quarantine list');

    chapter('unloads and rolls back, also to versions that the release made');
    await alike(`table unload orders ${idOf('orders/2026-10-03.csv')} --yes`);
    await rows('orders');
    await alike('table tag orders later');
    await alike(`table rollback orders --snapshot ${histories.orders[0].snapshot_id} --yes`);
    await rows('orders');
    for (const dataset of ['orders', 'stock', 'regions', 'prices', 'customers']) {
      await alike(`table rollback ${dataset} --tag audit --yes`);
      await rows(dataset);
      await alike(`deliveries list --dataset ${dataset}`);
    }
    // The rollbacks must also have restored what later files are compared with.
    for (const file of ['orders/2026-10-02.csv', 'prices/2026-10-03.csv', 'customers/2026-10-06.csv']) {
      await drop(file);
      await rows(file.split('/')[0]);
    }
    await alike('table mirror orders');
    await same({ deltaLog: 'orders' });
    await alike('verify');

    chapter('keeps rows and tags through upkeep a year later');
    await alike({ clock: '2027-10-08T09:00:00Z' });
    await alike('table compact orders');
    await alike('table expire orders --yes');
    await alike('table gc orders');
    await alike({ clock: '2027-10-10T09:00:00Z' });
    await alike('table gc orders');
    await rows('orders');
    await same('table read orders --tag audit');
    await alike('verify');
  } finally {
    await dev.stop();
  }
  return { now: place.now, chapters };
}
