# Your own, named by enhance.function=package.module:name.
method: python
