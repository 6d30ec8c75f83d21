# Does a model follow the reference between spellings that sound alike?
kind: spelling_switch
