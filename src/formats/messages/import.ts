// Imports conversations that are neither plain rows nor API records: rows of data sets, and what frameworks save.

import { isObject } from "../../util/json.ts";
import type { FilePreview, Importer } from "../importer.ts";
import { isMessageLike } from "../shared/dialects/index.ts";
import { readRecordsAsRun, readRunPerRecord } from "../shared/json-parts.ts";
import { inferExperimentForFile, inferExperimentFromDirectory } from "../shared/path-names.ts";
import { asObject } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { isParquetFile, readParquetRows } from "./parquet.ts";
import { findRowMessages, parseMessageRow } from "./row.ts";

/** Returns whether the records of a file are the messages of one conversation. */
function isMessageList({ layout, samples }: FilePreview): boolean {
  return layout !== "object" && samples.filter(isMessageLike).length * 2 > samples.length;
}

function isMessageRow(sample: unknown): boolean {
  if (Array.isArray(sample)) return sample.length > 0 && sample.every(isMessageLike);
  if (!isObject(sample)) return false;
  // A data set's `config` is the name of its subset. Any other row with an array under `messages` is a plain row.
  const isPlainRow = Array.isArray(sample.messages) && typeof sample.config !== "string";
  return !isPlainRow && findRowMessages(sample) !== undefined;
}

/** Returns whether `file` is a page of the Hugging Face dataset viewer's API, which wraps each row. */
function isViewerPage({ layout, samples: [page] }: FilePreview): boolean {
  const { features, rows } = asObject(page);
  return layout === "object" && Array.isArray(features) && Array.isArray(rows) && isWrappedRow(rows[0]);
}

function isWrappedRow(value: unknown): boolean {
  const { row, row_idx } = asObject(value);
  return row_idx !== undefined && findRowMessages(asObject(row)) !== undefined;
}

export const messagesImporter: Importer = {
  name: "messages",
  detect: (file) => isMessageList(file) || isViewerPage(file) || file.samples.some(isMessageRow),
  async *read(file) {
    if (isMessageList(file)) {
      yield* readRecordsAsRun(file, { inferred_run: inferExperimentFromDirectory(file.path) });
    } else if (isViewerPage(file)) {
      for await (const member of file.readMembers(["rows"])) {
        if (isRecordError(member) || member.key === "rows") yield member;
      }
    } else {
      yield* readRunPerRecord(file, { inferred_run: inferExperimentForFile(file) });
    }
  },
  parse(value) {
    const { row, row_idx } = asObject(value);
    return parseMessageRow(row_idx !== undefined && isObject(row) ? row : value);
  },
};

export const parquetImporter: Importer = {
  name: "parquet",
  detect: isParquetFile,
  read: (file) => readParquetRows(file, (row) => findRowMessages(asObject(row)) !== undefined),
  parse: parseMessageRow,
};
