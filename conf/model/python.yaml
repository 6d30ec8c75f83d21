# Your own function: model.function=package.module:name calls name(request) -> str.
kind: python
function: null
