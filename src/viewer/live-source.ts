import { existsSync, readFileSync } from "node:fs";
import type { Archive } from "../archive/archive.ts";
import { readProject } from "../config/read-project.ts";
import { applyState } from "../operations/sync-state.ts";
import { createArchiveSource } from "./archive-source.ts";
import { normalizeOptions } from "./normalize-options.ts";
import type { ViewOptions } from "./overview.ts";
import type { DataSource } from "./queries/source.ts";
import { createFileScanner } from "./watched-files.ts";

export interface LiveSource {
  /** Returns the current data source, and a number that changes whenever the source is replaced. */
  getCurrent(): { source: DataSource; revision: number };
  /** Discards the source, so that a change outside the watched files, such as a new commit, is noticed. */
  invalidate(): void;
}

function readOptionalText(path: string | undefined): string | null {
  return path !== undefined && existsSync(path) ? readFileSync(path, "utf8") : null;
}

/** Returns a holder of a data source that is replaced when `archive`, the project or an input changes. */
export function createLiveSource(archive: Archive, options: ViewOptions): LiveSource {
  let { project } = options;
  let projectText = readOptionalText(project?.path);
  let stateText = readOptionalText(project?.state);
  const scanFiles = createFileScanner(archive);
  let cached: { signature: string; source: DataSource } | undefined;
  let revision = 0;

  /** Throws on every call while a file is invalid, so that no figure is served from its previous contents. */
  const reloadProject = (): void => {
    if (!project) return;
    const currentProjectText = readOptionalText(project.path);
    if (currentProjectText === projectText && readOptionalText(project.state) === stateText) return;
    project = readProject(project.path);
    applyState(archive, project);
    projectText = currentProjectText;
    stateText = readOptionalText(project.state);
    cached = undefined;
  };
  return {
    getCurrent() {
      reloadProject();
      const signature = `${archive.getDataVersion()} ${scanFiles({ ...options, project })}`;
      if (cached?.signature !== signature) {
        const viewOptions = normalizeOptions(archive, { ...options, project });
        cached = { signature, source: createArchiveSource(archive, viewOptions, { cacheRuns: true }) };
        revision++;
      }
      return { source: cached.source, revision };
    },
    invalidate() {
      cached = undefined;
    },
  };
}
