# An existing Dynamic-SUPERB instance, with the columns instruction and label.
kind: dynamic_superb
