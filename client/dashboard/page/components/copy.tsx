import { useContext } from 'preact/hooks';
import { Notices } from './actions.tsx';

export function CopyButton({ text, label = 'Copy' }: { text: string; label?: string }) {
  const notify = useContext(Notices);
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(text).then(
      () => notify({ message: 'Copied.' }),
      () => notify({ message: 'The browser did not allow copying.', next: 'Select the text, and copy it.' }),
    );
  return (
    <button type="button" onClick={copy}>
      {label}
    </button>
  );
}
