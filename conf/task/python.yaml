# Your own Task: task.class=package.module:Name.
kind: python
class: null
