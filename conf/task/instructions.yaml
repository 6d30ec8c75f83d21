# IFEval's 25 checks, from the columns instruction_id_list and kwargs.
kind: instructions
