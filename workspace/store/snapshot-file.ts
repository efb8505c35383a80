import { type Snapshot, snapshotSchema } from '../../domain/run/snapshot.ts';
import { JsonFile } from '../files.ts';

/** The snapshot that this process validated last. The result is kept as JSON, so that each reader gets its own copy. */
let last: { text: string; result: string } | undefined;

/** A snapshot grows with its plan, and one command reads it many times. An unchanged one is not validated again. */
export class SnapshotFile extends JsonFile<Snapshot> {
  constructor(path: string) {
    super(path, snapshotSchema);
  }

  protected override parse(text: string): Snapshot | null {
    if (text === last?.text) return JSON.parse(last.result);
    const snapshot = super.parse(text);
    last = { text, result: JSON.stringify(snapshot) };
    return snapshot;
  }
}
