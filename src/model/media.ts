import {
  APICallError,
  type LanguageModelV3,
  type LanguageModelV3FilePart,
  type LanguageModelV3Message,
} from "@ai-sdk/provider";

const REFUSAL_STATUSES = new Set<unknown>([400, 404, 415, 422, 500]);
const MEDIA_WORDS = /\b(images?|image_url|pdf|documents?|multi-?modal|vision)\b/i;

/**
 * No list says which models can see, or which files a provider will find corrupt. An attachment stays in the history,
 * so one refusal would end every later call too. The call is made again with notes in place of the attachments so far.
 */
export function survivingRefusedMedia(model: Pick<LanguageModelV3, "doStream">): Pick<LanguageModelV3, "doStream"> {
  const refused = new WeakSet<LanguageModelV3FilePart>();

  function withNotes(message: LanguageModelV3Message): LanguageModelV3Message {
    if (message.role !== "user" || !filesOf(message).some((file) => refused.has(file))) return message;
    const note = { type: "text", text: "[The attachment is left out: the provider refused it.]" } as const;
    return {
      ...message,
      content: message.content.map((part) => (part.type === "file" && refused.has(part) ? note : part)),
    };
  }

  return {
    async doStream(call) {
      const prompt = call.prompt.map(withNotes);
      try {
        return await model.doStream({ ...call, prompt });
      } catch (error) {
        const files = prompt.flatMap(filesOf);
        if (files.length === 0 || !isAboutMedia(error)) throw error;
        for (const file of files) refused.add(file);
        return model.doStream({ ...call, prompt: prompt.map(withNotes) });
      }
    },
  };
}

function filesOf(message: LanguageModelV3Message): LanguageModelV3FilePart[] {
  return message.role === "user" ? message.content.filter((part) => part.type === "file") : [];
}

function isAboutMedia(error: unknown): boolean {
  return (
    APICallError.isInstance(error) &&
    REFUSAL_STATUSES.has(error.statusCode) &&
    MEDIA_WORDS.test(error.responseBody ?? "")
  );
}
