"""One chat thread is one session. A service comes in through `service.ChatService` alone."""
