# Required scenarios that Toolfold is known to fail, each with its reason in a comment. An entry is
# `scenario` or `scenario:check-id`. One that passes fails the run, so that the list stays true.
client: []
server: []
