"""Everything that can be asked of the daemon, in one module per noun.

A public method that takes an account is one use case. It asks `permissions` whether that account may, and
then writes, logs and emits its event in one transaction. The API and the pages only call these. Whatever
must follow a change, such as the standings or an open page, listens to `events`.
"""
