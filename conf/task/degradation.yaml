# One task.instance of recipe=dynamic_superb.
kind: degradation
