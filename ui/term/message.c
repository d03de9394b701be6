#include "ui/term/message.h"

#include "decode/base/text.h"

void message_set(struct message *message, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_escaped(format, arguments);
    va_end(arguments);
    free(message->text);
    *message = (struct message){text, style, false};
}

void message_clear(struct message *message)
{
    free(message->text);
    message->text = NULL;
}
