import type { Sentence } from "./sentences.ts";

function createWordSet(words: string): Set<string> {
  return new Set(words.trim().split(/\s+/));
}

const ENGLISH_WORDS = createWordSet(`
  the and to of is are was were it that this with for you your have has not be been on at from but or if can will now
  all done what which should would there no i we my by as so an`);
/** Frequent words of other languages in the Latin script that are not also frequent in English or in code. */
const FOREIGN_WORDS = createWordSet(`
  el la los las que por para con una uno pero está están he hecho listo puedo quieres debo cuál qué sí gracias de en
  le les des du une est sont pas avec pour dans je vous nous ai été et ou faut il fait terminé voulez ne au ce qui
  der das und ist sind nicht ich sie ein eine mit auf für wurde habe soll kann oder bitte den dem zu erledigt fertig
  welche não uma foi são você com em na feito pronto posso di che non per sono gli della ho fatto vuoi devo quale è
  het een niet ik van zijn voor klaar wil heb och att är inte jag det og ikke jeg er på nie się jest czy że gotowe
  bir ve bu için mi mı değil yang dan tidak saya sudah untuk dengan apakah ini selesai je jsem se ei että olen
  fehlgeschlagen abgeschlossen fallido completado fallita fallito completato falhou mislukt gagal`);
const ENGLISH_SUFFIX = /(?:ed|ing|ly)$/;
const WORD = /\p{L}+/gu;
const NON_ASCII_LETTER = /[^\P{L}a-z]/u;
const MAX_SAMPLE_LENGTH = 600;

/**
 * Returns false if the start of `sentences` has more words of another language than frequent English words. If it has
 * neither, it returns false if at least half of its words are not `isKnownWord`, and one of those is in lower case.
 */
export function isEnglish(
  sentences: readonly Sentence[],
  isKnownWord: (word: string) => boolean = () => true,
): boolean {
  let sample = "";
  for (const { plain } of sentences) {
    if (sample.length < MAX_SAMPLE_LENGTH) sample += ` ${plain.slice(0, MAX_SAMPLE_LENGTH)}`;
  }
  const words = sample.match(WORD) ?? [];
  const isAscii = !NON_ASCII_LETTER.test(sample);
  let balance = 0;
  for (const word of words) {
    if (ENGLISH_WORDS.has(word)) balance++;
    else if (FOREIGN_WORDS.has(word)) balance--;
    // Some scripts have no spaces, so a long match counts as several words.
    else if (!isAscii && NON_ASCII_LETTER.test(word)) balance -= Math.ceil(word.length / 4) * 0.75;
  }
  if (balance !== 0) return balance > 0;
  const unknownWords = words.filter((word) => !ENGLISH_SUFFIX.test(word) && !isKnownWord(word));
  const text = sentences[0]?.text.slice(0, MAX_SAMPLE_LENGTH) ?? "";
  return unknownWords.length < words.length / 2 || !unknownWords.some((word) => text.includes(` ${word}`));
}
