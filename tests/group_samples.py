"""Invented documents for the tests of groups and of other languages."""

FIRE_REPORTS = [
    "A fire destroyed the Harwick paper mill on Tuesday night, officials said. Sixty firefighters "
    "worked until dawn to control the blaze. Nobody was injured. The mill employs 240 people and "
    "is the largest employer in the valley. Its owner, Dana Okoro, promised to rebuild within two "
    "years.",
    "The Harwick paper mill was destroyed by a fire late on Tuesday. It took sixty firefighters "
    "all night to bring the blaze under control. Investigators believe that a faulty dryer started "
    "the fire. Residents were told to keep their windows closed because of the smoke.",
    "Harwick's paper mill burned down in a huge fire on Tuesday night. About 240 people are "
    "employed at the mill, the valley's largest employer. Insurers estimate the damage at $30 "
    "million. Schools in Harwick will stay shut until Friday.",
]
COMPANY_REPORTS = [
    "Veltrix Systems reported a record profit of $80 million on Monday. The firm will hire 300 "
    "engineers next year. Chief executive Marta Lindqvist thanked her staff. She said that demand "
    "for sensors had doubled.",
    "Orbel Foods recalled two million cans of soup after glass was found in a factory. The firm "
    "faces a lawsuit from 40 customers. Regulators fined the company $5 million. Spokeswoman Joan "
    "Lindqvist apologized. She promised a full refund to every customer.",
    "Kestrel Air cancelled 90 flights on Sunday because of a strike by pilots. It expects more "
    "disruption in March. The airline has offered a raise of four percent. They rejected the "
    "offer last week.",
]
SENTENCES_BY_LANGUAGE = {
    "de": [
        "Die Papierfabrik in Harwick ist am 3. Oktober abgebrannt, und niemand wurde verletzt.",
        "Sechzig Feuerwehrleute kamen z. B. aus den Nachbarorten her.",
        "Die Besitzerin Dana Okoro will die Fabrik für 30 Mio. Euro wieder aufbauen.",
        "„Wir geben nicht auf“, sagte Okoro am Mittwoch vor den Arbeitern.",
    ],
    "fr": [
        "La papeterie de Harwick a brûlé mardi soir, et personne n'a été blessé.",
        "M. Roux a déclaré que soixante pompiers étaient sur place !",
        "La propriétaire veut reconstruire l'usine avant deux ans.",
    ],
    "es": [
        "La fábrica de papel de Harwick ardió el martes por la noche.",
        "La Sra. Ruiz prometió reconstruirla en dos años.",
        "¡Nadie resultó herido en el incendio!",
    ],
    "ru": [
        "Бумажная фабрика в г. Харвике сгорела во вторник вечером.",
        "Шестьдесят пожарных работали до рассвета.",
        "Владелица обещала восстановить фабрику за два года.",
    ],
    "hi": [
        "हारविक की कागज़ मिल मंगलवार रात आग में जलकर नष्ट हो गई।",
        "साठ दमकलकर्मियों ने सुबह तक आग पर काबू पाया।",
        "मालिक ने दो साल में मिल को फिर से बनाने का वादा किया।",
    ],
    "zh": [
        "哈威克造纸厂星期二晚上被大火烧毁，没有人员受伤。",
        "六十名消防员一直工作到天亮，才控制住火势。",
        "这家工厂有二百四十名员工，是山谷里最大的雇主。",
        "厂主承诺在两年之内重建工厂。",
        "调查人员认为，大火是由一台有故障的烘干机引起的。",
    ],
    "ja": [
        "火曜日の夜、ハーウィックの製紙工場が火事で全焼した。",
        "六十人の消防士が夜明けまで消火にあたった。",
        "所有者は二年以内に工場を再建すると約束した。",
    ],
}


def join_sentences(language):
    """Return the text in `language`, with the spacing that its script uses."""
    return ("" if language in ("zh", "ja") else " ").join(SENTENCES_BY_LANGUAGE[language])
