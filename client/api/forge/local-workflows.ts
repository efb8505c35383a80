import type { PollingWorkflows } from '../../../activities/forge/backend.ts';
import type { BacklogInput } from '../../../domain/backlog/state.ts';
import { UserError } from '../../../domain/errors.ts';
import { isOpen, type PollingInput, type Subject, subjectOf } from '../../../domain/follow/polling.ts';
import type { FollowSpec } from '../../../domain/follow/spec.ts';
import type { FollowInput } from '../../../domain/follow/state.ts';
import { signalPollingWorkflow } from '../../../worker/engine/polling-workflows.ts';
import type { Target } from '../../../worker/engine/target.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { startLock } from '../../../worker/supervisor/records.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { digest } from '../../../workspace/store/digest.ts';
import { ForgeRecords } from '../../../workspace/store/forge-records.ts';
import { ensureEngine, ensureWorker, type Say, withClient } from '../run/runtime.ts';
import { sendUntil } from './confirm.ts';

/** The backlog and the followed pull requests of a checkout on this machine. */
export class LocalWorkflows implements PollingWorkflows {
  protected readonly records: ForgeRecords;

  /** `say` is given by a person's command. The worker that it starts then has the keys of that person's shell. */
  constructor(
    protected readonly checkout: Checkout,
    private readonly say?: Say,
  ) {
    this.records = new ForgeRecords(checkout);
  }

  async storeSpec(spec: FollowSpec): Promise<string> {
    const reference = digest(JSON.stringify(spec));
    this.checkout.home.create();
    this.records.spec(reference).write(spec);
    return reference;
  }

  async readSpec(reference: string): Promise<FollowSpec> {
    const file = this.records.spec(reference);
    const spec = file.read();
    if (spec) return spec;
    throw new UserError(
      `${file.path} is missing.`,
      'Run `ralph pipeline follow` or `ralph backlog start` again.',
    );
  }

  async readFollow(pull: number): Promise<FollowInput | null> {
    return this.records.pull(pull).read();
  }

  async readBacklog(): Promise<BacklogInput | null> {
    return this.records.backlog.read();
  }

  start(input: PollingInput): Promise<void> {
    return this.signal(input, 'restart', (saved) => saved.revision >= input.revision);
  }

  async stop(subject: Subject): Promise<void> {
    const input = this.records.read(subject);
    if (input && isOpen(input)) await this.signal(input, 'stop', (saved) => !isOpen(saved));
  }

  /** Starts a worker if there is none. That worker restarts any workflow that has been lost. */
  async serve(fresh: boolean): Promise<Target | undefined> {
    const scope = this.records.checkout;
    const external = await ensureEngine(scope.home, this.say ?? (() => {}), scope);
    await ensureWorker(scope, external, fresh);
    return external;
  }

  private signal(
    input: PollingInput,
    signal: 'restart' | 'stop',
    hasEffect: (saved: PollingInput) => boolean,
  ): Promise<void> {
    const scope = this.records.checkout;
    const confirmed = async (): Promise<boolean> => {
      const saved = this.records.read(subjectOf(input));
      return !!saved && hasEffect(saved);
    };
    const send = (external: Target | undefined): Promise<void> =>
      withClient(scope.home, external, (client) =>
        sendUntil(() => signalPollingWorkflow(client, scope.workflowId, input, signal), confirmed),
      );
    // Skip the lock in the worker. The backlog signals its pull requests while a command holds the lock and
    // waits for the backlog.
    if (!this.say && this.checkout.isForge) return this.serve(false).then(send);
    // While the lock is held, the worker keeps serving even if nothing is open yet.
    return withLock(startLock(scope), async () => send(await this.serve(!!this.say && signal === 'restart')));
  }
}
