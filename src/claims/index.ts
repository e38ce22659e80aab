// `rescore/claims`: checks what an agent says against what it did, offline.
export type { ClaimFault, ClaimKind, ClaimRecord, ClaimReport, FaultLabel, Pair, Transcript } from "./types.ts";
export { type ClaimOptions, verifyClaims } from "./verify.ts";
