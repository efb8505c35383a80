import { useState } from 'preact/hooks';
import type { AttemptView } from '../../../api/evidence/attempts.ts';
import { PREPARED_ONLY } from '../../../api/format/details.ts';
import { PROOFS } from '../../../api/format/index.ts';
import { Badge, Facts } from '../components/basic.tsx';
import { File } from '../files/file.tsx';

export function Evidence({ attempt: { evidence, name, files } }: { attempt: AttemptView }) {
  const [file, setFile] = useState('');
  const claims = Object.entries(evidence?.claims ?? {}).map(([key, value]) => `${key}: ${value}`);
  const picker = (
    <select aria-label="File" value={file} onChange={({ currentTarget }) => setFile(currentTarget.value)}>
      <option value="">Choose one of {files.length}</option>
      {files.map((one) => (
        <option key={one}>{one}</option>
      ))}
    </select>
  );
  return (
    <>
      <Facts
        rows={[
          [
            'Hashes',
            evidence
              ? [<Badge key="state" state={evidence.state} />, ` ${evidence.problems.join('; ')}`]
              : 'not sealed',
          ],
          ['Commit', evidence?.commit && <code>{evidence.commit}</code>],
          ['Proof', evidence?.proof && PROOFS[evidence.proof]],
          ['Prompt', evidence?.preparedPromptOnly && PREPARED_ONLY],
          ['Manifest', evidence?.hash && <code>sha256:{evidence.hash}</code>],
          ['Unverified', claims.length > 0 && `The agent claims ${claims.join('; ')}`],
          ['Folder', <code key="folder">.ralph/history/{name}</code>],
          ['Files', picker],
        ]}
      />
      {file && <File key={file} name={`${name}/${file}`} />}
    </>
  );
}
