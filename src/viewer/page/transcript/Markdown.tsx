import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChild, JSX } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { TextOptionsContext } from "./highlights.ts";
import { DiffText, SearchedText } from "./Text.tsx";

/** A longer text is shown as plain text, because the lexer's time is not linear on every input. */
const MAX_MARKDOWN_LENGTH = 20_000;

function renderTable({ header, rows }: Tokens.Table): JSX.Element {
  return (
    <div class="scrollable">
      <table>
        <thead>
          <tr>
            {header.map((cell, index) => (
              <th key={index}>{renderTokens(cell.tokens)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, rowIndex) => (
            <tr key={rowIndex}>
              {row.map((cell, index) => (
                <td key={index}>{renderTokens(cell.tokens)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** HTML, images and unknown tokens are rendered as their source text, and a link has no `href`. */
function renderToken(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p>{renderTokens(token.tokens)}</p>;
    case "heading":
      return <p class="markdown-heading">{renderTokens(token.tokens)}</p>;
    case "blockquote":
      return <blockquote>{renderTokens(token.tokens)}</blockquote>;
    case "code":
      return token.lang === "diff" ? <DiffText text={token.text} /> : <pre>{token.text}</pre>;
    case "list": {
      const items = token.items.map((item, index) => <li key={index}>{renderTokens(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return renderTable(token);
    case "hr":
      return <hr />;
    case "strong":
      return <strong>{renderTokens(token.tokens)}</strong>;
    case "em":
      return <em>{renderTokens(token.tokens)}</em>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return <u title={token.href}>{renderTokens(token.tokens)}</u>;
    case "escape":
      return token.text;
    case "text":
      return token.tokens ? renderTokens(token.tokens) : token.raw;
    default:
      return token.raw;
  }
}

function renderTokens(tokens: Token[]): ComponentChild[] {
  return tokens.map((token) => renderToken(token as MarkedToken));
}

/** Returns the elements for `text`, or null if it is too long or too deeply nested. */
function renderMarkdown(text: string): ComponentChild[] | null {
  try {
    return text.length > MAX_MARKDOWN_LENGTH ? null : renderTokens(Lexer.lex(text));
  } catch {
    return null;
  }
}

export function Markdown({ text }: { text: string }): JSX.Element {
  const { isRaw } = useContext(TextOptionsContext);
  const content = useMemo(() => (isRaw ? null : renderMarkdown(text)), [text, isRaw]);
  if (content) return <div class="prose markdown">{content}</div>;
  return (
    <div class="prose">
      <SearchedText text={text} render={(visibleText) => visibleText} />
    </div>
  );
}
