import type { TextEdit } from '../text-edits.ts';

interface SourceSpan {
  start: number;
  end: number;
}

export type Scalar = string | number | boolean | null;

/** A value of a JSON or YAML file, with its place in the text. */
export type DataNode = ScalarNode | ListNode | MapNode;

export interface ScalarNode extends SourceSpan {
  kind: 'scalar';
  value: Scalar;
}

export interface ListNode extends SourceSpan {
  kind: 'list';
  items: DataNode[];
}

export interface MapNode extends SourceSpan {
  kind: 'map';
  entries: MapEntry[];
}

export interface MapEntry {
  key: string;
  /** Where the key starts. */
  start: number;
  value: DataNode;
  /** The entry comes from another map through YAML's merge key (`<<`), so it must not be edited in place. */
  inherited?: boolean;
}

export type DataValue = Scalar | Scalar[];

/** Writes values in JSON or YAML, matching the layout of the surrounding text. */
export interface DataSyntax {
  name: 'json' | 'yaml';
  replace(node: DataNode, value: Scalar): TextEdit;
  insert(map: MapNode, key: string, value: Scalar): TextEdit;
  append(list: ListNode, item: Record<string, DataValue>): TextEdit;
}
