from django.dispatch import Signal

# With `namespace` and `pod`, now and then while a terminal has input or output. It is sent outside any transaction.
terminal_used = Signal()
